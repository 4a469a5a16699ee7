"""Names the source of a cancellation from the exception that carried it."""

from whystop.vocabulary import Source


def source_of(error: BaseException) -> str:
    """For what is no `Exception`: a cancellation, an interrupt or an exit. Call it where that was raised."""
    if isinstance(error, (KeyboardInterrupt, SystemExit)):
        return Source.SHUTDOWN.value
    if isinstance(error, GeneratorExit):
        return Source.ABANDONED.value
    return Source.TASK_CANCELLED.value
