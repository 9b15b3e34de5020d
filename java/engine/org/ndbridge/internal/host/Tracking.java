package org.ndbridge.internal.host;

/** DJL's usage tracking, which contacts the cloud metadata address as {@code Engine} loads. */
public final class Tracking {

    private static final String OPT_OUT = "OPT_OUT_TRACKING";

    private Tracking() {}

    /**
     * Opts out, unless the user has set the property. DJL lets the variable of that name overrule
     * it. A provider's constructor is the only code of ours that runs in time.
     */
    public static void switchOff() {
        if (System.getProperty(OPT_OUT) == null) {
            System.setProperty(OPT_OUT, "true");
        }
    }
}
