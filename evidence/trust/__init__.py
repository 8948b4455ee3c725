"""Pure decisions on checked facts: who approved what, which baseline holds, and the gate."""
