"""Written runs of two ranks, whose steps each have a message and a barrier."""

from written_runs import MS, Span, collective, receive, send, write_rank

SLOW_SENDER, SLOW_RECEIVER, IN_TURN = (400, 1, 100, 1), (100, 1, 400, 1), (200, 1, 1, 200)


def write_steps(*steps, options=({}, {})):
    """Each has the milliseconds of work before and after rank 0's send, and before and after rank 1's receive."""
    spans, now = ([Span("MPI_Init", 0, MS)], [Span("MPI_Init", 0, MS)]), MS
    for serial, step in enumerate(steps, 1):
        before_send, after_send, before_receive, after_receive = (time * MS for time in step)
        sent, posted = now + before_send, now + before_receive
        entries = sent + after_send, max(sent, posted) + after_receive
        now = max(entries)
        spans[0].extend([send(sent, sent, 1), collective(entries[0], now, serial)])
        spans[1].extend([receive(posted, max(sent, posted), 0), collective(entries[1], now, serial)])
    for rank in range(2):
        write_rank(rank, [*spans[rank], Span("MPI_Finalize", now, now + MS)], per_block=7, **options[rank])
