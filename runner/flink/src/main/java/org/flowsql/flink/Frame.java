package org.flowsql.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/** One message of docs/worker-protocol.md. Nothing here looks into a payload of rows or state. */
record Frame(char kind, int a, int b, long value, byte[] payload) {
    static final char OPEN = 'O', STEP = 'T', CHECKPOINT = 'C', COMMIT = 'M';
    static final char ROWS = 'R', LEVEL = 'L', HEAD = 'H', PIECE = 'P', NOTICE = 'N', OK = 'K', FAILURE = 'F';
    static final char JOB = 'J', STOP = 'X', STATUS = 'S';

    static final int WORKING = 0, DONE = 2;
    static final int KEY_GROUPS = 256, COMMON_GROUP = KEY_GROUPS;
    static final int RESULT_EXCHANGE = 0;
    static final long ENDED = Long.MAX_VALUE, NO_TIMER = Long.MAX_VALUE;
    static final byte[] EMPTY = {};

    static Frame of(char kind, int a, long value) {
        return new Frame(kind, a, 0, value, EMPTY);
    }

    static Frame of(char kind, int a, byte[] payload) {
        return new Frame(kind, a, 0, 0, payload);
    }

    static Frame status(String format, Object... values) {
        return of(STATUS, 0, String.format(format, values).getBytes(UTF_8));
    }

    static Frame read(DataInputStream in) throws IOException {
        var frame = new Frame((char) in.readUnsignedByte(), in.readInt(), in.readInt(), in.readLong(), new byte[in.readInt()]);
        in.readFully(frame.payload);
        return frame;
    }

    void write(DataOutputStream out) throws IOException {
        out.writeByte(kind);
        out.writeInt(a);
        out.writeInt(b);
        out.writeLong(value);
        out.writeInt(payload.length);
        out.write(payload);
    }
}
