"""Sends kept requests again with other settings. Only the command line does that, and never a service.

`plan` chooses the requests, `changes` edits them, `targets` says where each may go and with which key,
`sending` sends them, and `lessons` says what the new replies show.
"""


class LeftOutError(Exception):
    """A request is not to be sent. The message completes the words "Left out 2 calls: "."""
