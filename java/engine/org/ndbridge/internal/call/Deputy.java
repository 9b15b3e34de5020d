package org.ndbridge.internal.call;

/** A thread that makes calls for others, and so takes their turns at Python. */
public interface Deputy {

    /** Returns the id of the thread for which it works now. */
    long principal();
}
