"""A client of `uidgen serve`. Share one among all threads:

    ids = Uidgen(["http://a:8543", "http://b:8543"])
    order_id = ids.next()
"""
import http.client, json, os, threading, time, urllib.error, urllib.request

MAX_AGE = 1  # of a batch, in seconds; so also the timeout of a request
CALL_TIMEOUT = 10  # a call fails once it has waited this long, and no call was served meanwhile


class Uidgen:
    def __init__(self, urls, batch=100):
        self._retry_at = {f"{url.rstrip('/')}/ids?count={batch}": 0 for url in urls}
        self._pid, self._ids, self._asked_at, self._failure, self._locks = None, [], (0, 0), None, {}
        self._served_at = time.monotonic()

    def next(self) -> int:
        called_at, pid = time.monotonic(), os.getpid()
        with self._locks.setdefault(pid, threading.Lock()):  # a fork can copy a lock that is held
            if self._pid != pid:  # after a fork, the parent has these IDs too
                self._pid, self._ids = pid, []
            deadline = max(called_at, self._served_at) + CALL_TIMEOUT
            while not self._ids or self._age() > MAX_AGE:
                url = min(self._retry_at, key=self._retry_at.get)
                if max(self._retry_at[url], time.monotonic()) > deadline:
                    raise RuntimeError("uidgen: no replica gives IDs") from self._failure
                time.sleep(max(self._retry_at[url] - time.monotonic(), 0))
                self._fetch(url)
            self._served_at = time.monotonic()
            return self._ids.pop()

    def _age(self):  # the monotonic clock can stop during a suspension, and the wall clock can be set back
        return max(time.monotonic() - self._asked_at[0], abs(time.time() - self._asked_at[1]))

    def _fetch(self, url):
        self._ids, self._asked_at = [], (time.monotonic(), time.time())
        try:
            request = urllib.request.Request(url, method="POST")  # a cache could repeat the reply to a GET
            with urllib.request.urlopen(request, timeout=MAX_AGE) as reply:
                self._ids = [int(text) for text in reversed(json.load(reply)["ids"])]
            if self._age() > MAX_AGE:  # the timeout above is for each read, not for all
                raise TimeoutError(url)
        except (OSError, ValueError, KeyError, http.client.HTTPException) as failure:
            wait = failure.headers.get("Retry-After", "") if isinstance(failure, urllib.error.HTTPError) else ""
            self._failure, self._retry_at[url] = failure, time.monotonic() + max(int(wait) if wait.isdigit() else 0, 1)
