"""Files that teachers bring: Moodle GIFT quizzes, and rosters in CSV or XLSX."""
