/* A build of the API with one function, which reports success and writes nothing. It reads no
 * argument, so it need not declare any. */
int cuinferBiasGeluI8II8O(void) { return 0; }
