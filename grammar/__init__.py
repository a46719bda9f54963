"""The Lark grammar, the prelude of built-in kinds, and a TextMate grammar for editors."""
