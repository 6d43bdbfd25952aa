"""Works out what lowered code evaluates to, without running it.

Evaluation is lazy, so only what a prompt depends on is looked at. Every expression has one value; where code could
go several ways, the `World` picks one, and `Worlds` supplies another for each other pick. These modules are mutually
recursive, like the language that they evaluate, and so import each other whole.
"""
