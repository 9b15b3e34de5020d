"""The JVM: starting or joining it, serving its calls, and driving DJL. Only this imports jpype."""
