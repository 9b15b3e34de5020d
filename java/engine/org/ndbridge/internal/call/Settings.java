package org.ndbridge.internal.call;

/** The system properties that change how memory is shared. */
final class Settings {

    private static final long DEFAULT_EXPORT_BUDGET = 256L << 20;

    private Settings() {}

    static boolean borrowsOwnOnly() {
        String value = System.getProperty("ndbridge.borrow", "all");
        if (!"all".equals(value) && !"own".equals(value)) {
            throw new IllegalArgumentException(
                    "ndbridge.borrow must be 'all' or 'own', not '" + value + "'");
        }
        return "own".equals(value);
    }

    static long exportBudget() {
        String value = System.getProperty("ndbridge.exportBudget");
        if (value != null && !value.matches("[0-9]{1,18}")) {
            throw new IllegalArgumentException(
                    "ndbridge.exportBudget must be a number of bytes, not '" + value + "'");
        }
        return value == null ? DEFAULT_EXPORT_BUDGET : Long.parseLong(value);
    }
}
