package org.ndbridge.ocr;

import java.util.Iterator;
import java.util.stream.Stream;

/**
 * The pages of a file, each of which is read when it is asked for. They can be gone through once.
 * The file stays open until they end or are closed.
 */
public final class Pages implements Iterable<Page>, AutoCloseable {

    private final Stream<Page> pages;

    /**
     * Takes over a stream.
     *
     * @param pages what gives the pages
     */
    public Pages(Stream<Page> pages) {
        this.pages = pages;
    }

    /**
     * Returns the pages as a stream.
     *
     * @return a stream, closing which closes this
     */
    public Stream<Page> stream() {
        return pages;
    }

    @Override
    public Iterator<Page> iterator() {
        return pages.iterator();
    }

    @Override
    public void close() {
        pages.close();
    }
}
