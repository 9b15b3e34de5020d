package org.ndbridge.internal.model;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.modality.cv.output.Point;
import ai.djl.translate.TranslateException;

import org.ndbridge.ocr.Document;
import org.ndbridge.ocr.Line;
import org.ndbridge.ocr.Page;
import org.ndbridge.ocr.Pages;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs OCR, whose result in Python is a stream of pages with the fields of `document.py`. */
final class OcrPredictor<I, O> extends ValuePredictor<I, O> {

    private final Class<O> type;

    OcrPredictor(Model model, ValueTranslator<I, O> translator, Device device) {
        super(model, translator, device);
        type = translator.outputType;
    }

    @Override
    Object toPython(I input) throws TranslateException {
        return contentOf(input);
    }

    @Override
    Class<?> typeFromPython() {
        if (type == Document.class || type == String.class) {
            return List.class;
        }
        return type == Pages.class ? Stream.class : type;
    }

    @Override
    O fromPython(Object result) {
        if (type == Document.class || type == String.class) {
            Document document = new Document(each(result, OcrPredictor::page));
            return type.cast(type == String.class ? document.getText() : document);
        }
        if (type == Pages.class) {
            return type.cast(new Pages(((Stream<?>) result).map(OcrPredictor::page)));
        }
        return type.cast(result);
    }

    private static Page page(Object plain) {
        Map<?, ?> fields = (Map<?, ?>) plain;
        return new Page(
                ((Number) fields.get("number")).intValue(),
                ((Number) fields.get("width")).intValue(),
                ((Number) fields.get("height")).intValue(),
                (String) fields.get("text"),
                each(fields.get("lines"), OcrPredictor::line));
    }

    private static Line line(Object plain) {
        Map<?, ?> fields = (Map<?, ?>) plain;
        return new Line(
                (String) fields.get("text"),
                ((Number) fields.get("confidence")).doubleValue(),
                each(fields.get("corners"), OcrPredictor::point));
    }

    private static Point point(Object plain) {
        List<?> place = (List<?>) plain;
        return new Point((Double) place.get(0), (Double) place.get(1));
    }

    private static <T> List<T> each(Object list, Function<Object, T> convert) {
        return ((List<?>) list).stream().map(convert).collect(Collectors.toList());
    }
}
