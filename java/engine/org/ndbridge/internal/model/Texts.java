package org.ndbridge.internal.model;

import java.io.File;
import java.math.BigDecimal;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalAmount;
import java.util.Arrays;
import java.util.Calendar;
import java.util.Date;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;

/** The types that are text in Python. Dates and times are in ISO 8601. */
final class Texts {

    private static final List<Class<?>> PRINTED =
            List.of(
                    CharSequence.class,
                    Character.class,
                    BigDecimal.class,
                    File.class,
                    Path.class,
                    TemporalAccessor.class,
                    TemporalAmount.class,
                    URI.class,
                    URL.class,
                    UUID.class,
                    ZoneId.class);

    /** By the type's name, because a JVM may lack the module java.sql. */
    private static final Map<String, Function<String, Object>> PARSERS = new HashMap<>();

    static {
        parser(Character.class, text -> text.length() == 1 ? text.charAt(0) : null);
        parser(char[].class, String::toCharArray);
        parser(BigDecimal.class, BigDecimal::new);
        parser(File.class, File::new);
        parser(Path.class, Path::of);
        parser(URI.class, URI::create);
        parser(UUID.class, UUID::fromString);
        parser(Calendar.class, text -> calendar(ZonedDateTime.parse(text)));
        parser(Date.class, text -> date(instant(text)));
        parser(Duration.class, Duration::parse);
        parser(Instant.class, Texts::instant);
        parser(LocalDate.class, LocalDate::parse);
        parser(LocalDateTime.class, LocalDateTime::parse);
        parser(LocalTime.class, LocalTime::parse);
        parser(MonthDay.class, MonthDay::parse);
        parser(OffsetDateTime.class, OffsetDateTime::parse);
        parser(OffsetTime.class, OffsetTime::parse);
        parser(Period.class, Period::parse);
        parser(Year.class, Year::parse);
        parser(YearMonth.class, YearMonth::parse);
        parser(ZonedDateTime.class, ZonedDateTime::parse);
        parser(ZoneId.class, ZoneId::of);
        PARSERS.put("java.sql.Date", text -> java.sql.Date.valueOf(LocalDate.parse(text)));
        PARSERS.put("java.sql.Time", text -> java.sql.Time.valueOf(text));
        PARSERS.put("java.sql.Timestamp", text -> java.sql.Timestamp.from(instant(text)));
    }

    private Texts() {}

    /** Returns the text of a value, or null if it is of another type. */
    static String print(Object value) {
        if (value instanceof Enum) {
            return ((Enum<?>) value).name();
        }
        if (value instanceof GregorianCalendar) {
            return ((GregorianCalendar) value).toZonedDateTime().toOffsetDateTime().toString();
        }
        if (value instanceof Date) {
            try {
                return ((Date) value).toInstant().toString();
            } catch (UnsupportedOperationException e) {
                return value.toString(); // SQL's Date and Time are no instants.
            }
        }
        return PRINTED.stream().anyMatch(type -> type.isInstance(value)) ? value.toString() : null;
    }

    /** Returns what the text says as a {@code type}, or null if that cannot hold all of it. */
    static Object parse(String text, Class<?> type) {
        if (type.isEnum()) {
            return Arrays.stream(type.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equalsIgnoreCase(text))
                    .reduce((first, next) -> ((Enum<?>) next).name().equals(text) ? next : first)
                    .orElse(null);
        }
        try {
            return PARSERS.getOrDefault(type.getName(), any -> null).apply(text);
        } catch (IllegalArgumentException | DateTimeException e) {
            return null;
        }
    }

    private static void parser(Class<?> type, Function<String, Object> parse) {
        PARSERS.put(type.getName(), parse);
    }

    private static Instant instant(String text) {
        return ZonedDateTime.parse(text).toInstant();
    }

    /** A Date has no room for less than a millisecond. */
    private static Date date(Instant instant) {
        Date date = Date.from(instant);
        return date.toInstant().equals(instant) ? date : null;
    }

    private static Calendar calendar(ZonedDateTime time) {
        return date(time.toInstant()) == null ? null : GregorianCalendar.from(time);
    }
}
