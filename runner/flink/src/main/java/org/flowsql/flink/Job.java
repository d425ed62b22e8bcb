package org.flowsql.flink;

import java.io.Serializable;
import java.util.Map;

/** What `flowsql submit` asks for. It is Go's runner.Job. */
record Job(String binary, int parallelism, Map<String, String> settings, boolean checkpoints, boolean collects, boolean detaches,
        Query[] queries) {
    record Query(String name, Stage[] stages) {}

    record Stage(boolean single, int[] inputs, int[] outputs, byte[] fragment) implements Serializable {
        int workers(int parallelism) {
            return single ? 1 : parallelism;
        }
    }
}
