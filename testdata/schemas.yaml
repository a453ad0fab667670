# The shapes of the current build of the example bank.
Account:
  Open: {}                 # a hand-written codec, so never stamped
  Deposit: "(amountMinor:i8,currency:s,memo:s)"
  Withdraw: "(amountMinor:i8)"
  SetNickname: {shape: "(name:s)", coalesce: true}
Card:
  SetLimit: {shape: "(dailyMinor:i8)", coalesce: true}
  ChangePin: "(pin:s)"
