import java.io.IOException;
import java.net.URI;
import java.net.http.*;
import java.util.*;
import java.util.concurrent.*;

/**
 * A client of `uidgen serve`. Share one among all threads:
 *
 * <pre>var ids = new Uidgen(List.of("http://a:8543", "http://b:8543"), 100);
 * long id = ids.next();</pre>
 */
public final class Uidgen {
    private static final long MAX_AGE = 1000; // of a batch, in ms; so also the timeout of a request
    private static final long CALL_TIMEOUT = 10_000; // a call fails once it has waited this long, and no call was served meanwhile

    private final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Map<URI, Long> retryAt = new LinkedHashMap<>();
    private PrimitiveIterator.OfLong ids;
    private long askedAt, askedAtWall, servedAt = now();
    private Exception failure;

    public Uidgen(List<String> urls, int batch) {
        long now = now();
        for (String url : urls) retryAt.put(URI.create(url.replaceFirst("/$", "") + "/ids?format=text&count=" + batch), now);
    }

    public long next() throws IOException, InterruptedException {
        long calledAt = now();
        synchronized (this) {
            long deadline = Math.max(calledAt, servedAt) + CALL_TIMEOUT;
            while (ids == null || !ids.hasNext() || age() > MAX_AGE) {
                URI url = Collections.min(retryAt.keySet(), Comparator.comparing(retryAt::get));
                if (Math.max(retryAt.get(url), now()) > deadline) throw new IOException("uidgen: no replica gives IDs", failure);
                Thread.sleep(Math.max(retryAt.get(url) - now(), 0));
                fetch(url);
            }
            servedAt = now();
            return ids.nextLong();
        }
    }

    private static long now() { return System.nanoTime() / 1_000_000; }

    // The monotonic clock can stop during a suspension, and the wall clock can be set back.
    private long age() { return Math.max(now() - askedAt, Math.abs(System.currentTimeMillis() - askedAtWall)); }

    private void fetch(URI url) throws InterruptedException {
        ids = null;
        askedAt = now();
        askedAtWall = System.currentTimeMillis();
        long seconds = 1;
        var request = HttpRequest.newBuilder(url).POST(HttpRequest.BodyPublishers.noBody()).build(); // a cache could repeat the reply to a GET
        var call = http.sendAsync(request, HttpResponse.BodyHandlers.ofString());
        try {
            var reply = call.get(MAX_AGE, TimeUnit.MILLISECONDS); // a request's own timeout leaves out the body
            seconds = reply.headers().firstValueAsLong("Retry-After").orElse(1);
            if (reply.statusCode() != 200 || !reply.body().endsWith("\n")) throw new IOException(reply + " " + reply.body());
            ids = Arrays.stream(reply.body().lines().mapToLong(Long::parseLong).toArray()).iterator();
        } catch (IOException | ExecutionException | TimeoutException | NumberFormatException e) {
            call.cancel(true);
            failure = e;
            retryAt.put(url, now() + 1000 * Math.max(seconds, 1));
        }
    }
}
