import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.TreeMap;
import java.util.concurrent.Executors;

// A healthy HTTP server on loopback, with a pool, a shared monitor and garbage. It prints its port.
public class Server {
    static final TreeMap<Long, String> cache = new TreeMap<>();

    static void answer(HttpExchange exchange) throws IOException {
        StringBuilder page = new StringBuilder();
        for (int row = 0; row < 200; row++)
            page.append(Long.toHexString(System.nanoTime() * row));
        synchronized (cache) {
            cache.put(System.nanoTime() % 20_000, page.toString());
        }
        byte[] body = page.toString().getBytes();
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server =
            HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 100);
        server.createContext("/", Server::answer);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.start();
        System.out.println(server.getAddress().getPort());
    }
}
