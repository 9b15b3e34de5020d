/**
 * The text of a scan, a photo or a PDF.
 *
 * <p>A Criteria goes from {@code Path}, {@code byte[]}, {@code InputStream} or DJL's {@code Image}
 * to a {@link org.ndbridge.ocr.Document}, or to {@link org.ndbridge.ocr.Pages} for one page at a
 * time. Its model path is a folder with PaddleOCR's models {@code det} and {@code rec}. Without a
 * path, they come from the Hugging Face hub.
 */
package org.ndbridge.ocr;
