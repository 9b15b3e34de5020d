package org.ndbridge.internal.host;

/** The names under which DJL is offered the engine, beside that of its removed Paddle engine. */
public final class Names {

    public static final String OWN = "NDBridge";

    /** The name that runs a folder's code. */
    public static final String PYTHON = "Python";

    /** The rank with which the other names are offered, so that DJL prefers {@link #OWN}. */
    public static final int NEVER_DEFAULT = 10;

    private Names() {}
}
