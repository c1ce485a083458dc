import java.util.*;
import java.util.concurrent.*;

/** Runs the client by the commands that clients_test.go describes. */
public final class Driver {
    public static void main(String[] urls) throws Exception {
        var ids = new Uidgen(List.of(urls), 100);
        var threads = Executors.newFixedThreadPool(8);
        for (var in = new Scanner(System.in); in.hasNext(); ) {
            String command = in.next();
            int n = in.nextInt();
            var out = new StringBuilder();
            if (command.equals("shift")) { // a JVM's clock cannot be set, so the client's last reading is moved
                var reading = Uidgen.class.getDeclaredField("askedAtWall");
                reading.setAccessible(true);
                reading.setLong(ids, reading.getLong(ids) - n);
            } else {
                try {
                    for (var id : threads.invokeAll(Collections.<Callable<Long>>nCopies(n, ids::next))) out.append(id.get()).append(' ');
                } catch (ExecutionException e) {
                    out = new StringBuilder(("error: " + e.getCause() + ": " + e.getCause().getCause()).replace('\n', ' '));
                }
            }
            System.out.println(out);
        }
        threads.shutdown();
    }
}
