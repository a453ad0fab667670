# The first builds wrote no stamps. These are the shapes that they had.
migrations:
  - {action: Deposit, from: unstamped, to: "(amountCents:i8,memo:s)"}
  - {action: Withdraw, from: unstamped, to: "(amountMinor:i8)"}
  - {action: SetNickname, from: unstamped, to: "(name:s)"}
  - {action: SetLimit, from: unstamped, to: "(dailyMinor:i8)"}
  - {action: ChangePin, from: unstamped, to: "(pin:s)"}
