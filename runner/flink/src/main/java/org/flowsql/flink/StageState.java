package org.flowsql.flink;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.StateInitializationContext;

/**
 * A worker's checkpoint in Flink's managed state. The pieces of each of FlowSQL's key groups are a list under a key
 * that Flink puts in its own group of that number, so Flink hands them to the worker that gets their rows.
 */
final class StageState {
    /** By key group, a key that is in it. */
    private static final int[] KEYS = findKeys();

    private final ListState<byte[]> heads;
    private final ListState<byte[]> common;
    private final ListState<byte[]> pieces;
    private final KeyGroupRange groups;
    private final Consumer<Object> setKey;

    /** A stage without inputs has no key groups. */
    StageState(StateInitializationContext context, KeyGroupRange groups, Consumer<Object> setKey) throws Exception {
        this.heads = context.getOperatorStateStore().getUnionListState(describe("heads"));
        this.common = context.getOperatorStateStore().getUnionListState(describe("common"));
        this.pieces = groups.getNumberOfKeyGroups() == 0 ? null : context.getKeyedStateStore().getListState(describe("pieces"));
        this.groups = groups;
        this.setKey = setKey;
    }

    private static ListStateDescriptor<byte[]> describe(String name) {
        return new ListStateDescriptor<>(name, BytePrimitiveArraySerializer.INSTANCE);
    }

    private static int[] findKeys() {
        int[] keys = new int[Frame.KEY_GROUPS];
        Arrays.fill(keys, -1);
        for (int key = 0, missing = keys.length; missing > 0; key++) {
            int group = KeyGroupRangeAssignment.assignToKeyGroup(key, keys.length);
            if (keys[group] < 0) {
                keys[group] = key;
                missing--;
            }
        }
        return keys;
    }

    /** Returns a key that Flink routes to one of a stage's workers. */
    static int keyOf(int worker, int workers) {
        return KEYS[(worker * Frame.KEY_GROUPS + workers - 1) / workers];
    }

    void restoreTo(Worker worker) throws Exception {
        for (byte[] head : heads.get()) {
            worker.send(Frame.of(Frame.HEAD, 0, head));
        }
        for (byte[] piece : common.get()) {
            worker.send(Frame.of(Frame.PIECE, Frame.COMMON_GROUP, piece));
        }
        for (int group : groups) {
            for (byte[] piece : piecesOf(group).get()) {
                worker.send(Frame.of(Frame.PIECE, group, piece));
            }
        }
    }

    /** Takes a frame of a checkpoint, of which the head is the first. The first after a restore is always full. */
    void save(Frame frame) throws Exception {
        if (frame.kind() == Frame.PIECE) {
            piecesOf(frame.a()).add(frame.payload());
            return;
        }
        heads.update(List.of(frame.payload()));
        if (frame.a() == 1) {
            common.clear();
            for (int group : groups) {
                piecesOf(group).clear();
            }
        }
    }

    private ListState<byte[]> piecesOf(int group) {
        if (group == Frame.COMMON_GROUP) {
            return common;
        }
        if (!groups.contains(group)) {
            throw new IllegalStateException("key group " + group + " is not in " + groups);
        }
        setKey.accept(KEYS[group]);
        return pieces;
    }
}
