package org.flowsql.flink;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.util.Base64;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.function.ThrowingConsumer;

/** A `flowsql worker` process. If it dies, the next call fails, and Flink restarts the job. */
final class Worker {
    /** What precedes the encoded cause in the message of a worker's failure, which reaches the driver as text. */
    static final String CAUSE = "flowsql-cause:";

    private static final int BUFFER = 1 << 16;

    private final Process process;
    private final DataOutputStream to;
    private final DataInputStream from;

    Worker(File binary) throws IOException {
        process = new ProcessBuilder(binary.getPath(), "worker").redirectError(ProcessBuilder.Redirect.INHERIT).start();
        to = new DataOutputStream(new BufferedOutputStream(process.getOutputStream(), BUFFER));
        from = new DataInputStream(new BufferedInputStream(process.getInputStream(), BUFFER));
    }

    void send(Frame frame) throws IOException {
        try {
            frame.write(to);
        } catch (IOException e) {
            throw lost(e);
        }
    }

    /** Sends a request, passes on its answers, and returns the OK that ends them. */
    Frame call(Frame request, ThrowingConsumer<Frame, Exception> answers) throws Exception {
        send(request);
        for (Frame answer = receive(); ; answer = receive()) {
            switch (answer.kind()) {
                case Frame.OK -> {
                    return answer;
                }
                case Frame.FAILURE -> {
                    var failure = new IOException(Driver.messageOf(answer.payload()) + "\n" + CAUSE
                            + Base64.getEncoder().encodeToString(answer.payload()));
                    throw answer.a() == 1 ? failure : new SuppressRestartsException(failure);
                }
                default -> answers.accept(answer);
            }
        }
    }

    private Frame receive() throws IOException {
        try {
            to.flush();
            return Frame.read(from);
        } catch (IOException e) {
            throw lost(e);
        }
    }

    private IOException lost(IOException cause) {
        return new IOException("the worker with process id " + process.pid() + " has died (" + cause + ")");
    }

    /** Gives the worker a moment to discard what its sink has not prepared. */
    void close() {
        try {
            process.getOutputStream().close();
            process.waitFor(2, TimeUnit.SECONDS);
        } catch (IOException | InterruptedException e) {
            process.destroy();
        } finally {
            process.destroyForcibly();
        }
    }
}
