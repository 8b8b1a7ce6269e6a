from flowbrake.console.history.describing import describe_condition


def test_patterns_other_paths_and_letter_case_are_put_in_words():
    condition = {"title": {"matches": "^re:", "ignore_case": True}, "author": {"same_as": "record.owner"}}
    assert describe_condition(condition) == 'title matches "^re:" in any case and author is the same as record.owner'
