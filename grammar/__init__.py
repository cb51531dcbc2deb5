"""The Lark grammars, installed as `tacopt.grammar`."""
