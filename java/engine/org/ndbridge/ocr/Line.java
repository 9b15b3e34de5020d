package org.ndbridge.ocr;

import ai.djl.modality.cv.output.Point;

import java.io.Serializable;
import java.util.List;

/** A run of text: a line of a paragraph, or of a table's cell. */
public final class Line implements Serializable {

    private static final long serialVersionUID = 1L;

    private final String text;
    private final double confidence;
    private final Point[] corners;

    /**
     * Makes a line.
     *
     * @param text what it says
     * @param confidence from 0 to 1
     * @param corners four points
     */
    public Line(String text, double confidence, List<Point> corners) {
        this.text = text;
        this.confidence = confidence;
        this.corners = corners.toArray(Point[]::new);
    }

    /**
     * Returns the text. Arabic and Hebrew are in logical order.
     *
     * @return the text, which is never empty
     */
    public String getText() {
        return text;
    }

    /**
     * Returns the mean probability of the characters.
     *
     * @return a number from 0 to 1
     */
    public double getConfidence() {
        return confidence;
    }

    /**
     * Returns where the line is, in the pixels of the page as it is shown.
     *
     * @return four points, clockwise from the top left of the text
     */
    public List<Point> getCorners() {
        return List.of(corners);
    }

    @Override
    public String toString() {
        return text;
    }
}
