package org.ndbridge.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.translate.NoopTranslator;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;

import java.io.File;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Runs tests that use the kit, and checks what JUnit is told of them. */
class KitTest {

    private static final String PARALLEL = "junit.jupiter.execution.parallel.";

    @Test
    void aCrashShowsItsSignalFrameAndBothStacks() {
        assertFails(
                "crashInPython",
                "The JVM crashed with SIGSEGV.",
                "# Problematic frame:",
                "KitTest$Subjects.crashInPython",
                "model.py\", line 3 in call");
    }

    @Test
    void aHangShowsBothStacks() {
        assertFails(
                "hangInPython",
                "The JVM hung",
                "KitTest$Subjects.hangInPython",
                "model.py\", line 3 in call");
    }

    @Test
    void onlyACrashOfTheTestItselfIsTheExpectedOne() {
        assertFails("survive", "expected to crash, but it survived");
        assertFails("exitLikeASignal", "The JVM exited with status 139.", "last words");
        assertFails("crashInSetUp", "The JVM crashed with SIGSEGV.");
    }

    @Test
    void anotherSignalOrFrameIsNotTheExpectedCrash() {
        assertFails("anotherSignal", "Expected SIGABRT.", "crashed with SIGSEGV");
        assertFails("anotherFrame", "Expected a native frame with 'libtorch'.", "jna");
    }

    @Test
    void aVariableNeedsAValue() {
        assertEquals("env takes NAME=VALUE, not GREETING", run("noVariable").get(0).getMessage());
    }

    @Test
    @FreshJvm(signal = "SIGABRT", frame = "(abort+")
    void anAbortHasNativeFrames() {
        NativeLibrary.getInstance("c").getFunction("abort").invokeVoid(new Object[0]);
    }

    @Test
    @FreshJvm(env = {"GREETING=a=b 'c'", "EMPTY="})
    void aTestHasItsVariablesAndNoTracking() {
        assertEquals("a=b 'c'", System.getenv("GREETING"));
        assertEquals("", System.getenv("EMPTY"));
        assertEquals("1", System.getenv("ORT_DISABLE_TELEMETRY"));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 100_000})
    @FreshJvm(guard = true, signal = "SIGSEGV")
    void guardModeFaultsOnAFreedBufferWithNoEngine(int bytes) {
        Pointer address = Native.getDirectBufferPointer(ByteBuffer.allocateDirect(bytes));
        Garbage.collect();
        ByteBuffer.allocateDirect(bytes); // Which must not get the same address.
        address.getByte(0);
    }

    @Test
    void aLeakCheckRunsAlone() {
        List<Throwable> thrown =
                run(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(DiscoverySelectors.selectClass(Parallel.class))
                                .configurationParameters(
                                        Map.of(
                                                PARALLEL + "enabled", "true",
                                                PARALLEL + "mode.default", "concurrent",
                                                PARALLEL + "config.strategy", "fixed",
                                                PARALLEL + "config.fixed.parallelism", "4")));
        assertEquals(Collections.nCopies(4, null), thrown);
    }

    @Test
    void failuresAndAssumptionsKeepTheirTypeAndEachParameterItsOwnJvm() {
        System.setProperty("handed.down", "内存 \"x\"");
        List<Throwable> thrown = run("byParameter");
        assertNull(thrown.get(0));
        assertInstanceOf(TestAbortedException.class, thrown.get(1));
        assertEquals(
                2,
                assertInstanceOf(AssertionFailedError.class, thrown.get(2)).getActual().getValue());
        assertFalse(Subjects.wasSetUp);
    }

    @Test
    void aLeakFailsTheTest() {
        assertFails("leak", "(3, 3) float32");
    }

    @Test
    void anotherEngineNeedsNoNdbridge() throws Throwable {
        withOnlyPyTorch(() -> assertFails("leakOnPyTorch", "still open: [(3, 3) float32]"));
    }

    @Test
    void theAuditIsOneCall(@TempDir Path folder) throws Throwable {
        Audit.assertClean("NDBridge", folder, "slice-outlives-array");
        assertEquals(0, folder.toFile().list().length);
        withOnlyPyTorch(
                () -> {
                    Executable audit =
                            () -> Audit.assertClean("PyTorch", folder, "slice-outlives-array");
                    String table = assertThrows(AssertionError.class, audit).getMessage();
                    assertTrue(table.contains("FINDING: SIGSEGV"), table);
                });
        assertTrue(Files.exists(folder.resolve("PyTorchSliceOutlivesArrayTest.java")));
    }

    /** Meanwhile, a child JVM has the PyTorch engine and JUnit, but not ndbridge's engine. */
    private static void withOnlyPyTorch(Executable steps) throws Throwable {
        String own = System.getProperty("java.class.path");
        String kept =
                Arrays.stream(own.split(File.pathSeparator))
                        .filter(entry -> entry.matches("(?i).*(junit|opentest4j).*"))
                        .collect(Collectors.joining(File.pathSeparator));
        File[] jars = new File(System.getProperty("pytorch.jars")).listFiles();
        String pytorch =
                Arrays.stream(jars)
                        .map(File::toString)
                        .collect(Collectors.joining(File.pathSeparator));
        System.setProperty("java.class.path", pytorch + File.pathSeparator + kept);
        try {
            steps.execute();
        } finally {
            System.setProperty("java.class.path", own);
        }
    }

    private static void assertFails(String subject, String... parts) {
        String message = assertInstanceOf(AssertionError.class, run(subject).get(0)).getMessage();
        for (String part : parts) {
            assertTrue(message.contains(part), message);
        }
    }

    /** Returns what each run of a subject threw, or null where it passed. */
    private static List<Throwable> run(String subject) {
        Method method =
                Arrays.stream(Subjects.class.getDeclaredMethods())
                        .filter(candidate -> candidate.getName().equals(subject))
                        .findAny()
                        .orElseThrow();
        return run(
                LauncherDiscoveryRequestBuilder.request()
                        .selectors(DiscoverySelectors.selectMethod(Subjects.class, method)));
    }

    private static List<Throwable> run(LauncherDiscoveryRequestBuilder request) {
        List<Throwable> thrown = Collections.synchronizedList(new ArrayList<>());
        TestExecutionListener listener =
                new TestExecutionListener() {
                    @Override
                    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                        if (test.isTest()) {
                            thrown.add(result.getThrowable().orElse(null));
                        }
                    }
                };
        LauncherFactory.create().execute(request.build(), listener);
        return thrown;
    }

    /** Tests that would each find the arrays of the others, if they ran at once. */
    @Tag("subject")
    static class Parallel {

        @RepeatedTest(4)
        @CheckLeaks
        void holdAnArray(NDManager manager, RepetitionInfo run) throws InterruptedException {
            Thread.sleep(50);
            manager.eye(2);
            Thread.sleep(50L * run.getCurrentRepetition());
        }
    }

    /** Tests that mostly fail. The build leaves their tag out. */
    @Tag("subject")
    @FreshJvm
    static class Subjects {

        static boolean wasSetUp;
        static NDArray kept;

        @BeforeEach
        void setUp() {
            wasSetUp = true;
            if (Boolean.getBoolean("crash.early")) {
                new Pointer(8).getInt(0);
            }
        }

        @Test
        void crashInPython(NDManager manager, @TempDir Path folder) throws Exception {
            runPython("ctypes.string_at(8)", manager, folder);
        }

        @Test
        @FreshJvm(timeout = 25)
        void hangInPython(NDManager manager, @TempDir Path folder) throws Exception {
            runPython("time.sleep(600)", manager, folder);
        }

        @Test
        @FreshJvm(crashes = true)
        void survive() {}

        @Test
        @FreshJvm(crashes = true)
        void exitLikeASignal() {
            System.out.println("last words");
            System.exit(139);
        }

        @Test
        @FreshJvm(crashes = true, jvmArgs = "-Dcrash.early=true")
        void crashInSetUp() {}

        @Test
        @FreshJvm(signal = "SIGABRT")
        void anotherSignal() {
            new Pointer(8).getInt(0);
        }

        @Test
        @FreshJvm(signal = "SIGSEGV", frame = "libtorch")
        void anotherFrame() {
            new Pointer(8).getInt(0);
        }

        @Test
        @FreshJvm(env = "GREETING")
        void noVariable() {}

        @ParameterizedTest
        @ValueSource(ints = {0, 1, 2})
        void byParameter(int number) {
            assertTrue(wasSetUp);
            assertEquals("内存 \"x\"", System.clearProperty("handed.down"));
            assumeTrue(number != 1);
            assertEquals(0, number);
        }

        @Test
        @CheckLeaks
        void leak(NDManager manager) {
            manager.eye(2);
            kept = manager.eye(3);
            kept.detach();
        }

        @Test
        @CheckLeaks
        @OnEngine("PyTorch")
        void leakOnPyTorch(NDManager manager) {
            assertNull(getClass().getResource("/org/ndbridge/LeakCheck.class"));
            leak(manager);
        }

        private static void runPython(String statement, NDManager manager, Path folder)
                throws Exception {
            Files.writeString(
                    folder.resolve("model.py"),
                    "import ctypes, time\ndef load(*_): return call\ndef call(x): " + statement);
            Model model = Model.newInstance("subject");
            model.load(folder, null, Map.of("runtime", "python"));
            model.newPredictor(new NoopTranslator()).predict(new NDList(manager.eye(1)));
        }
    }
}
