# The Account model of the example bank. Amounts are in cents.

def init():
    return {"balance": 0}

def Open(state, payload):
    state["owner"] = payload["owner"]

def Deposit(state, payload):
    state["balance"] += payload["amountMinor"]
    return {"balance": state["balance"]}

def Withdraw(state, payload):
    state["balance"] -= payload["amountMinor"]
    return {"balance": state["balance"]}

def SetNickname(state, payload):
    state["nickname"] = payload["name"]
