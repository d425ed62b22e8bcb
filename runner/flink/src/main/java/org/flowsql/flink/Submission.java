package org.flowsql.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.rest.messages.EmptyRequestBody;
import org.apache.flink.runtime.rest.messages.JobExceptionsHeaders;
import org.apache.flink.runtime.rest.messages.job.JobExceptionsMessageParameters;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;

/** One job, from its submission until it ends or is stopped. */
final class Submission {
    private static final long POLL_MILLIS = 100, REPORT_MILLIS = 2000;

    private final Driver driver;
    private final Job job;
    private final Configuration config;
    private final Map<String, Object> told = new HashMap<>();
    private JobClient client;
    private long lastFailure;

    Submission(Driver driver, Job job, Configuration config) {
        this.driver = driver;
        this.job = job;
        this.config = config;
    }

    /** Returns the OK, with the rows of the result and the job's milliseconds on the cluster. */
    Frame run() throws Exception {
        var env = new StreamExecutionEnvironment(config);
        env.registerCachedFile(job.binary(), StageTask.BINARY, true);
        CloseableIterator<Tuple4<Integer, Integer, Long, byte[]>> rows = null;
        for (Job.Query query : job.queries()) {
            var result = Layout.add(env, query, job.parallelism());
            if (job.collects()) {
                rows = result.collectAsync();
            }
        }
        client = env.executeAsync("FlowSQL: " + Arrays.stream(job.queries()).map(Job.Query::name).collect(Collectors.joining(", ")));
        driver.send(Frame.status("Flink job %s is submitted", client.getJobID()));
        if (job.detaches()) {
            return Frame.of(Frame.OK, 1, 0);
        }
        CompletableFuture<Void> passed = passOn(rows);
        CompletableFuture<JobExecutionResult> ended = client.getJobExecutionResult();
        try (var rest = new RestClusterClient<>(config, "standalone")) {
            for (long waited = POLL_MILLIS; !awaits(CompletableFuture.allOf(ended, passed)); waited += POLL_MILLIS) {
                if (driver.isAskedToStop()) {
                    return stop();
                }
                if (waited % REPORT_MILLIS == 0 && !ended.isDone()) {
                    reportFailures(rest);
                    report(client.getAccumulators().get(), true);
                }
            }
        }
        Map<String, Object> totals = ended.get().getAllAccumulatorResults();
        report(totals, false);
        return new Frame(Frame.OK, 0, (int) ended.get().getNetRuntime(), (Long) totals.getOrDefault(StageTask.RESULTS, 0L), Frame.EMPTY);
    }

    private static boolean awaits(CompletableFuture<Void> all) throws Exception {
        try {
            all.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException e) {
            return false;
        }
    }

    private CompletableFuture<Void> passOn(CloseableIterator<Tuple4<Integer, Integer, Long, byte[]>> rows) {
        return CompletableFuture.runAsync(() -> {
            while (rows != null && rows.hasNext()) {
                try {
                    driver.send(Frame.of(Frame.ROWS, Frame.RESULT_EXCHANGE, rows.next().f3));
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        }, task -> new Thread(task).start());
    }

    private Frame stop() throws Exception {
        if (job.checkpoints()) {
            driver.send(Frame.status("stopping with a savepoint; interrupt again to leave without one"));
            String dir = config.get(CheckpointingOptions.SAVEPOINT_DIRECTORY);
            String path = client.stopWithSavepoint(false, dir, SavepointFormatType.NATIVE).get();
            return Frame.of(Frame.OK, 1, path.getBytes(UTF_8));
        }
        client.cancel().get();
        return Frame.of(Frame.OK, 1, 0);
    }

    private void reportFailures(RestClusterClient<?> rest) throws Exception {
        var parameters = new JobExceptionsMessageParameters();
        parameters.jobPathParameter.resolve(client.getJobID());
        var failures = rest.sendRequest(JobExceptionsHeaders.getInstance(), parameters, EmptyRequestBody.getInstance())
                .get().getExceptionHistory().getEntries();
        for (int i = failures.size() - 1; i >= 0; i--) { // The newest is first.
            var failure = failures.get(i);
            if (job.checkpoints() && failure.getTimestamp() > lastFailure) {
                lastFailure = failure.getTimestamp();
                String cause = Driver.messageOf(Driver.causeIn(failure.getStacktrace()));
                driver.send(Frame.status("restarting from the last checkpoint: %s", cause));
            }
        }
    }

    /** The accumulators count from the last restart. */
    private void report(Map<String, Object> totals, boolean isRunning) throws IOException {
        for (var total : totals.entrySet()) {
            String name = total.getKey();
            if (name.startsWith(StageTask.NOTICE)) {
                String reason = name.substring(StageTask.NOTICE.length());
                long rows = (Long) totals.getOrDefault(StageTask.NOTICE_ROWS + reason, 0L);
                if (isNews(name, rows + new String((byte[]) total.getValue(), UTF_8))) {
                    driver.send(new Frame(Frame.NOTICE, Integer.parseInt(reason), 0, rows, (byte[]) total.getValue()));
                }
            } else if (name.equals(StageTask.RESULTS) && isRunning && !job.collects() && isNews(name, total.getValue())) {
                driver.send(Frame.status("running, with %,d rows so far", total.getValue()));
            }
        }
    }

    private boolean isNews(String name, Object value) {
        return !value.equals(told.put(name, value));
    }
}
