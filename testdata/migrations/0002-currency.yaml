# Deposits gained a currency. Until then all were in euros.
migrations:
  - action: Deposit
    model: Account
    from: "(amountCents:i8,memo:s)"
    to: "(amountMinor:i8,currency:s,memo:s)"
    steps:
      - rename: {from: amountCents, to: amountMinor}
      - default: {path: currency, value: EUR}
