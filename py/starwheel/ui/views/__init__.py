"""The pages behind the navigation. Each is imported when it is first shown."""
