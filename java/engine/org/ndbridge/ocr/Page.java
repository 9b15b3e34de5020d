package org.ndbridge.ocr;

import java.io.Serializable;
import java.util.List;

/** One page of a file, or a picture. */
public final class Page implements Serializable {

    private static final long serialVersionUID = 1L;

    private final int number;
    private final int width;
    private final int height;
    private final String text;
    private final Line[] lines;

    /**
     * Makes a page.
     *
     * @param number its place in the file, from 1
     * @param width in pixels
     * @param height in pixels
     * @param text all that it says
     * @param lines in reading order
     */
    public Page(int number, int width, int height, String text, List<Line> lines) {
        this.number = number;
        this.width = width;
        this.height = height;
        this.text = text;
        this.lines = lines.toArray(Line[]::new);
    }

    /**
     * Returns the page's place in its file.
     *
     * @return 1 for the first
     */
    public int getNumber() {
        return number;
    }

    /**
     * Returns the width of the page as it is shown.
     *
     * @return the number of pixels
     */
    public int getWidth() {
        return width;
    }

    /**
     * Returns the height of the page as it is shown.
     *
     * @return the number of pixels
     */
    public int getHeight() {
        return height;
    }

    /**
     * Returns all the lines as one text. Those that stand side by side have a space between them.
     *
     * @return the text, which is empty for a blank page
     */
    public String getText() {
        return text;
    }

    /**
     * Returns the lines.
     *
     * @return the lines, in reading order
     */
    public List<Line> getLines() {
        return List.of(lines);
    }

    @Override
    public String toString() {
        return text;
    }
}
