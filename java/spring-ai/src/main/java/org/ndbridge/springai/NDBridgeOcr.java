package org.ndbridge.springai;

import ai.djl.repository.zoo.Criteria;

import org.ndbridge.internal.frameworks.SharedModel;
import org.ndbridge.ocr.Page;
import org.ndbridge.ocr.Pages;
import org.springframework.ai.document.Document;
import org.springframework.ai.document.DocumentReader;
import org.springframework.core.io.Resource;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Reads scans, photos and PDFs. It holds the models, which all its readers share. */
public final class NDBridgeOcr implements AutoCloseable {

    private final SharedModel<InputStream, Pages> model;

    /** Loads PaddlePaddle's small models from the hub. */
    public NDBridgeOcr() {
        this("ocr://small");
    }

    /**
     * Loads a model.
     *
     * @param model a URL, such as {@code ocr://small}, or a folder
     */
    public NDBridgeOcr(String model) {
        this(SharedModel.at(model));
    }

    /**
     * Loads a model with options.
     *
     * @param criteria where the model is, with any options and device; the types are set here
     */
    public NDBridgeOcr(Criteria.Builder<?, ?> criteria) {
        model = new SharedModel<>(criteria, InputStream.class, Pages.class);
    }

    /**
     * Returns a reader that gives a document for each page that has text.
     *
     * @param file what to read
     * @return a reader whose documents have the metadata {@code file_name} and {@code page_number}
     */
    public DocumentReader reader(Resource file) {
        return () -> read(file);
    }

    /** Frees the model. */
    @Override
    public void close() {
        model.close();
    }

    private List<Document> read(Resource file) {
        String name = Objects.requireNonNullElse(file.getFilename(), file.getDescription());
        try (InputStream in = file.getInputStream();
                Pages pages = model.predict(in)) {
            return pages.stream()
                    .filter(page -> !page.getText().isBlank())
                    .map(page -> document(page, name))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + file.getDescription(), e);
        }
    }

    private static Document document(Page page, String file) {
        return new Document(
                page.getText(), Map.of("file_name", file, "page_number", page.getNumber()));
    }
}
