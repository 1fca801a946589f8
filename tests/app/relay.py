"""A relay on loopback that delays everything it carries, as a distant server's network does."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from functools import partial
from urllib.parse import urlsplit


@contextmanager
def delayed(url, seconds):
    """Another URL for the server at `url`, with `seconds` of delay in each direction."""
    target, loop = urlsplit(url), asyncio.new_event_loop()
    relay = partial(_relay, target.hostname, target.port, seconds)
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        asyncio.run_coroutine_threadsafe(_close(server), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _relay(host, port, seconds, from_client, to_client):
    from_server, to_server = await asyncio.open_connection(host, port)
    with suppress(asyncio.CancelledError):
        await asyncio.gather(
            _carry(from_client, to_server, seconds), _carry(from_server, to_client, seconds)
        )


async def _carry(reader, writer, seconds):
    """Each piece is due `seconds` after it arrived, so the delay does not limit the bandwidth."""
    loop = asyncio.get_running_loop()
    try:
        with suppress(ConnectionError):
            while piece := await reader.read(2**20):
                loop.call_later(seconds, writer.write, piece)
        await asyncio.sleep(seconds)
    finally:
        writer.close()


async def _close(server):
    server.close()
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
