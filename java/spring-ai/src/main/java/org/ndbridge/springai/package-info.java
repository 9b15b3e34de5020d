/** Models that run in this process, behind Spring AI's interfaces. Threads may share each. */
package org.ndbridge.springai;
