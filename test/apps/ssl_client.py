"""ssl_client.py CERTIFICATE: fetches a file from nginx in threads, and forks children that do the
same. Each process checks its data, and that its own virtines decrypted it.

It forks between fetches: a thread that is inside libcrypto may hold one of libcrypto's locks.
"""

import os
import ssl
import sys
import traceback
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from apps.nginx import FILES, URL
from apps.work import total_work

THREADS = 4
CHILDREN = 3
FETCHES = 8

context = ssl.create_default_context(cafile=sys.argv[1])
direct = urllib.request.ProxyHandler({})
opener = urllib.request.build_opener(direct, urllib.request.HTTPSHandler(context=context))


def check(reply):
    with reply:
        assert reply.read() == FILES["odd"], "the file changed on its way"


def fetch(_):
    check(opener.open(f"{URL}/odd"))


def check_virtines(fetches):
    work = total_work([os.getpid()])
    assert work["bytes"] >= fetches * len(FILES["odd"]) and work["faults"] == 0, work


def fork_child():
    """The child finishes a connection that its parent keyed, and then makes its own."""
    inherited = opener.open(f"{URL}/odd")
    if pid := os.fork():
        return pid
    try:
        check(inherited)
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(fetch, range(FETCHES)))
        check_virtines(FETCHES)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


with ThreadPoolExecutor(THREADS) as threads:
    children = []
    for _ in range(CHILDREN):
        list(threads.map(fetch, range(FETCHES)))
        children.append(fork_child())
statuses = [os.waitpid(pid, 0)[1] for pid in children]
assert statuses == [0] * CHILDREN, f"the children ended with {statuses}"
check_virtines(CHILDREN * FETCHES)
print("all transfers are right")
