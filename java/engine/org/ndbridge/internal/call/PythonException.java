package org.ndbridge.internal.call;

/** The last cause of every exception that began in Python. Its message is the traceback. */
public final class PythonException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    PythonException(String traceback) {
        super(traceback, null, false, false);
    }
}
