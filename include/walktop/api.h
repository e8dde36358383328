/* What every public header needs. Functions that can fail return 0 or a negative errno.
 * A struct that the caller allocates keeps its size for good, and so does the list of reasons. */
#ifndef WALKTOP_API_H
#define WALKTOP_API_H

#ifdef __cplusplus
#define WALKTOP_API extern "C" __attribute__((visibility("default")))
#else
#define WALKTOP_API __attribute__((visibility("default")))
#endif

/* The library's version, such as "1.0.0". */
WALKTOP_API const char *walktop_version(void);

#endif
