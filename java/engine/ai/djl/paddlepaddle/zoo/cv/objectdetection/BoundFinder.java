package ai.djl.paddlepaddle.zoo.cv.objectdetection;

import ai.djl.modality.cv.output.BoundingBox;
import ai.djl.modality.cv.output.Point;
import ai.djl.modality.cv.output.Rectangle;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.stream.Collectors;

/** Finds the regions of a grid whose true cells touch by an edge, from the top down. */
public class BoundFinder {

    /** A region that spans no more cells than this, either way, is noise and gets no box. */
    private static final int NOISE = 5;

    private final int rows;
    private final int columns;

    /** The cells of each region, as {@code row * columns + column}. */
    private final List<int[]> regions = new ArrayList<>();

    /**
     * Labels the regions.
     *
     * @param grid the cells, by row and then by column
     */
    public BoundFinder(boolean[][] grid) {
        rows = grid.length;
        columns = rows == 0 ? 0 : grid[0].length;
        boolean[] free = new boolean[Math.multiplyExact(rows, columns)];
        for (int row = 0; row < rows; row++) {
            if (grid[row].length != columns) {
                throw new IllegalArgumentException("The rows of the grid differ in length");
            }
            System.arraycopy(grid[row], 0, free, row * columns, columns);
        }
        int[] found = new int[free.length];
        for (int cell = 0; cell < free.length; cell++) {
            if (free[cell]) {
                regions.add(flood(cell, free, found));
            }
        }
    }

    /**
     * Returns the cells of each region.
     *
     * @return points whose x is the row and whose y is the column, as fractions of the grid
     */
    public List<List<Point>> getPoints() {
        return regions.stream()
                .map(
                        cells ->
                                Arrays.stream(cells)
                                        .mapToObj(this::point)
                                        .collect(Collectors.toList()))
                .collect(Collectors.toList());
    }

    /**
     * Returns the bounds of each region that is not noise.
     *
     * @return rectangles whose x is the column and whose y is the row, as fractions of the grid
     */
    public List<BoundingBox> getBoxes() {
        List<BoundingBox> boxes = new ArrayList<>();
        for (int[] cells : regions) {
            IntSummaryStatistics x = Arrays.stream(cells).map(c -> c % columns).summaryStatistics();
            IntSummaryStatistics y = Arrays.stream(cells).map(c -> c / columns).summaryStatistics();
            double width = x.getMax() - x.getMin();
            double height = y.getMax() - y.getMin();
            if (width > NOISE && height > NOISE) {
                double left = (double) x.getMin() / columns;
                double top = (double) y.getMin() / rows;
                boxes.add(new Rectangle(left, top, width / columns, height / rows));
            }
        }
        return boxes;
    }

    private Point point(int cell) {
        return new Point((double) (cell / columns) / rows, (double) (cell % columns) / columns);
    }

    /** Takes the region of {@code start} out of {@code free}. {@code found} is its work list. */
    private int[] flood(int start, boolean[] free, int[] found) {
        int count = 0;
        found[count++] = start;
        free[start] = false;
        for (int done = 0; done < count; done++) {
            int cell = found[done];
            int left = cell % columns == 0 ? -1 : cell - 1;
            int right = (cell + 1) % columns == 0 ? -1 : cell + 1;
            for (int next : new int[] {left, right, cell - columns, cell + columns}) {
                if (next >= 0 && next < free.length && free[next]) {
                    free[next] = false;
                    found[count++] = next;
                }
            }
        }
        return Arrays.copyOf(found, count);
    }
}
