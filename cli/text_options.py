"""Options shared by the commands that read text."""

from typing import Annotated

import typer

Language = Annotated[str, typer.Option(metavar="CODE", help="The text's wordfreq language.")]
Ranks = Annotated[
    str, typer.Option(metavar="SOURCE", help="Word ranks: wordfreq, or a file of words.")
]
TailRank = Annotated[
    int | None, typer.Option(help="Words ranked past this are the tail. Default: 20000.")
]
TokenKind = Annotated[
    str, typer.Option(metavar="KIND", help="What a word is: letters, alphanumeric or whitespace.")
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text files' encoding.")]


def word_list(ranks: str) -> str | None:
    """The file that --ranks names, if it names one."""
    return None if ranks in ("wordfreq", "baseline") else ranks
