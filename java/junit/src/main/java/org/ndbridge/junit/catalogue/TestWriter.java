package org.ndbridge.junit.catalogue;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Makes a test of a case: the template, and the source of the case and of what it uses. */
final class TestWriter {

    /** A static field or method with its comment, as the formatter lays them out. */
    private static final Pattern MEMBER =
            Pattern.compile(
                    "(?m)^(?: {4}/\\*\\*.*\\n)? {4}(?:private |public )?static [^(=;]*?(\\w+)"
                            + "(?:;| =.*|\\((?s:.*?)\\n {4}})\\n");

    private static final Pattern IMPORT = Pattern.compile("(?m)^import [\\w.]+\\.(\\w+);\\n");
    private static final Pattern BLANK = Pattern.compile("\\$(\\w+)\\$");

    private TestWriter() {}

    static Path write(Method method, String engine, Path folder) throws IOException {
        String source =
                read(method.getDeclaringClass().getSimpleName() + ".java")
                        + read("Steps.java")
                        + read("Garbage.java");
        String prefix = engine.replaceAll("^[^A-Za-z]+|[^A-Za-z0-9]", "");
        String name = capitalized(prefix + capitalized(method.getName())) + "Test";
        String template = read("Test.java").replace("$CASE$", method.getName());
        String members = membersUsedBy(template, source);
        String imports =
                IMPORT.matcher(source)
                        .results()
                        .filter(found -> mentions(members, found.group(1)))
                        .filter(found -> !template.contains(found.group()))
                        .map(found -> found.group())
                        .distinct()
                        .sorted()
                        .collect(Collectors.joining());
        Map<String, String> texts =
                Map.of(
                        "IMPORTS",
                        imports,
                        "CLASS",
                        name,
                        "ENGINE",
                        literal(engine),
                        "MEMBERS",
                        members.stripTrailing());
        String test =
                BLANK.matcher(template)
                        .replaceAll(blank -> Matcher.quoteReplacement(texts.get(blank.group(1))));
        Files.createDirectories(folder);
        return Files.writeString(folder.resolve(name + ".java"), test);
    }

    /** Returns the members that a text needs, directly or not, in the order of their source. */
    private static String membersUsedBy(String text, String source) {
        List<String> used = new ArrayList<>();
        int before;
        do {
            before = used.size();
            String users = text + String.join("", used);
            used =
                    MEMBER.matcher(source)
                            .results()
                            .filter(member -> mentions(users, member.group(1)))
                            .map(member -> member.group())
                            .collect(Collectors.toList());
        } while (used.size() > before);
        return String.join("\n", used);
    }

    private static boolean mentions(String text, String name) {
        return Pattern.compile("\\b" + name + "\\b").matcher(text).find();
    }

    /** Returns Java's literal of a text, in ASCII. A Unicode escape would end a line or a quote. */
    private static String literal(String text) {
        StringBuilder literal = new StringBuilder("\"");
        for (char next : text.toCharArray()) {
            if (next > '~') {
                literal.append(String.format("\\u%04x", (int) next));
            } else if (next < ' ' || next == '"' || next == '\\') {
                literal.append(String.format("\\%03o", (int) next));
            } else {
                literal.append(next);
            }
        }
        return literal.append('"').toString();
    }

    private static String capitalized(String word) {
        return Character.toUpperCase(word.charAt(0)) + word.substring(1);
    }

    private static String read(String file) throws IOException {
        try (InputStream in = TestWriter.class.getResourceAsStream(file + ".txt")) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8).replace("\r\n", "\n");
        }
    }
}
