package org.ndbridge.junit;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The main class of a child JVM that runs one JUnit test. */
final class ChildMain {

    private static String testId;

    private ChildMain() {}

    public static void main(String[] args) throws IOException {
        Child.serve(args, ChildMain::runTest);
    }

    static boolean isRunning(String id) {
        return id.equals(testId);
    }

    /** Returns what the test or its class threw first, or null. */
    private static Throwable runTest(String id) {
        testId = id;
        List<Throwable> thrown = new ArrayList<>();
        TestExecutionListener listener =
                new TestExecutionListener() {
                    @Override
                    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                        result.getThrowable().ifPresent(thrown::add);
                    }
                };
        // The parent's listeners report the test.
        LauncherConfig config =
                LauncherConfig.builder().enableTestExecutionListenerAutoRegistration(false).build();
        LauncherFactory.create(config)
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(DiscoverySelectors.selectUniqueId(testId))
                                .configurationParameter(
                                        "junit.jupiter.execution.parallel.enabled", "false")
                                .build(),
                        listener);
        if (thrown.isEmpty() && !Child.hasStarted()) {
            return new AssertionError("The fresh JVM did not run " + testId);
        }
        return thrown.isEmpty() ? null : thrown.get(0);
    }
}
