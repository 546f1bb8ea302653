"""What Java and Kotlin share: learning a project's source folders and classpaths.

Left to import a project, their servers download what it lacks and write into it. So lsptape asks
Maven or Gradle itself, offline, and gives the server only the answer.
"""
