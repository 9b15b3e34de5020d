package org.ndbridge.ocr;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** All the pages of a file. It holds no native memory, and outlives its model. */
public final class Document implements Serializable {

    private static final long serialVersionUID = 1L;

    private final Page[] pages;

    /**
     * Makes a document.
     *
     * @param pages in the order of the file
     */
    public Document(List<Page> pages) {
        this.pages = pages.toArray(Page[]::new);
    }

    /**
     * Returns the pages.
     *
     * @return the pages, blank ones too
     */
    public List<Page> getPages() {
        return List.of(pages);
    }

    /**
     * Returns the text of all the pages.
     *
     * @return their texts, with an empty line between them
     */
    public String getText() {
        return Arrays.stream(pages).map(Page::getText).collect(Collectors.joining("\n\n"));
    }

    @Override
    public String toString() {
        return getText();
    }
}
