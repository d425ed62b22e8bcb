package org.flowsql.flink;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.DeserializationFeature;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.util.ExceptionUtils;

/**
 * Runs the jobs that `flowsql submit` sends over a socket, one after another. Its arguments are that socket, Flink's
 * directory of settings, and "local" if it is to start a cluster of its own.
 */
public final class Driver {
    private static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    private static final Pattern WORKERS_CAUSE = Pattern.compile(Worker.CAUSE + "(\\S+)");

    private final DataOutputStream out;
    private final BlockingQueue<Frame> requests = new LinkedBlockingQueue<>();
    private MiniCluster local;

    private Driver(DataOutputStream out) {
        this.out = out;
    }

    public static void main(String[] args) throws Exception {
        var address = UnixDomainSocketAddress.of(args[0]);
        var in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(SocketChannel.open(address))));
        var driver = new Driver(new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(SocketChannel.open(address)))));
        new Thread(() -> driver.listen(in)).start();
        while (true) {
            Frame request = driver.requests.take();
            if (request.kind() == Frame.JOB) {
                driver.send(driver.run(request, args[1], args[2].equals("local")));
            }
        }
    }

    /** Once submit is gone, a job on a cluster goes on, and a local one ends with this process. */
    private void listen(DataInputStream in) {
        try {
            while (true) {
                requests.add(Frame.read(in));
            }
        } catch (IOException e) {
            ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
            Runtime.getRuntime().halt(0);
        }
    }

    private Frame run(Frame request, String settingsDir, boolean isLocal) throws IOException {
        try {
            Job job = JSON.readValue(request.payload(), Job.class);
            Configuration config = GlobalConfiguration.loadConfiguration(settingsDir);
            job.settings().forEach(config::setString);
            if (!job.checkpoints()) {
                config.removeKey("execution.checkpointing.interval");
            }
            if (isLocal) {
                config.setString("rest.port", String.valueOf(startLocal(config, job.parallelism())));
            }
            return new Submission(this, job, config).run();
        } catch (Exception | LinkageError e) {
            e.printStackTrace();
            return Frame.of(Frame.FAILURE, 0, causeIn(ExceptionUtils.stringifyException(e)));
        }
    }

    private int startLocal(Configuration config, int slots) throws Exception {
        if (local == null) {
            local = new MiniCluster(
                    new MiniClusterConfiguration.Builder().setConfiguration(config).setNumSlotsPerTaskManager(slots).build());
            local.start();
        }
        return local.getRestAddress().get().getPort();
    }

    /** Returns the worker's error that a stack trace has, or else one of its last cause. */
    static byte[] causeIn(String trace) throws IOException {
        Matcher encoded = WORKERS_CAUSE.matcher(trace);
        if (encoded.find()) {
            return Base64.getDecoder().decode(encoded.group(1));
        }
        String first = trace.lines().findFirst().orElse("");
        String cause = trace.lines().filter(line -> line.startsWith("Caused by: ")).reduce(first, (earlier, later) -> later);
        return JSON.writeValueAsBytes(Map.of("Code", "58000", "Message", "Flink: " + cause.replaceFirst("^(Caused by: )?[\\w.$]+: ", "")));
    }

    static String messageOf(byte[] error) throws IOException {
        return JSON.readTree(error).path("Message").asText();
    }

    boolean isAskedToStop() {
        return requests.poll() != null;
    }

    synchronized void send(Frame frame) throws IOException {
        frame.write(out);
        out.flush();
    }
}
