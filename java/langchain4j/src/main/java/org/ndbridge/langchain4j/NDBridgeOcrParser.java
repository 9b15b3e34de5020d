package org.ndbridge.langchain4j;

import ai.djl.repository.zoo.Criteria;

import dev.langchain4j.data.document.BlankDocumentException;
import dev.langchain4j.data.document.Document;
import dev.langchain4j.data.document.DocumentParser;

import org.ndbridge.internal.frameworks.SharedModel;
import org.ndbridge.ocr.Page;
import org.ndbridge.ocr.Pages;

import java.io.InputStream;
import java.util.stream.Collectors;

/** Reads the text of a scan, a photo or a PDF. An empty line stands between its pages. */
public final class NDBridgeOcrParser implements DocumentParser, AutoCloseable {

    private final SharedModel<InputStream, Pages> model;

    /** Loads PaddlePaddle's small models from the hub. */
    public NDBridgeOcrParser() {
        this("ocr://small");
    }

    /**
     * Loads a model.
     *
     * @param model a URL, such as {@code ocr://small}, or a folder
     */
    public NDBridgeOcrParser(String model) {
        this(SharedModel.at(model));
    }

    /**
     * Loads a model with options.
     *
     * @param criteria where the model is, with any options and device; the types are set here
     */
    public NDBridgeOcrParser(Criteria.Builder<?, ?> criteria) {
        model = new SharedModel<>(criteria, InputStream.class, Pages.class);
    }

    @Override
    public Document parse(InputStream file) {
        try (Pages pages = model.predict(file)) {
            String text = pages.stream().map(Page::getText).collect(Collectors.joining("\n\n"));
            if (text.isBlank()) {
                throw new BlankDocumentException();
            }
            return Document.from(text);
        }
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }
}
