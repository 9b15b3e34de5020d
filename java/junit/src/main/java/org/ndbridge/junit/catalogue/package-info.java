/**
 * The cases of the audit. Not part of the public API.
 *
 * <p>A case is a method of a group that is not private. It uses only DJL's public API and the JDK,
 * and takes its helpers from {@code Steps}, so that its source can be copied into a test.
 */
package org.ndbridge.junit.catalogue;
