#include "support/testing.h"
#include "views/actions.h"

TEST(no_key_is_hidden_by_another_action)
{
    for (int replay = 0; replay <= 1; replay++) {
        unsigned knobs = replay ? KNOB_PLAYBACK : WALK_KNOBS;
        for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
            const struct binding *binding = action_binding(action);
            assert_true(binding->keys[0] && binding->key_name && binding->help);
            for (enum view view = 0; view < VIEW_COUNT && action_applies(action, knobs); view++)
                for (int i = 0; i < 2 && binding->keys[i] && action_is_in_view(action, view); i++)
                    assert_int_equal(action_for_key(binding->keys[i], knobs, view), action);
        }
    }
}

TEST(a_replay_has_keys_of_its_own)
{
    assert_int_equal(action_for_key('=', WALK_KNOBS, VIEW_OVERVIEW), ACTION_MORE_WORKERS);
    assert_int_equal(action_for_key('=', KNOB_PLAYBACK, VIEW_OVERVIEW), ACTION_FASTER);
    assert_int_equal(action_for_key('t', KNOB_PLAYBACK, VIEW_OVERVIEW), ACTION_NONE);
    assert_int_equal(action_for_key(KEYCODE_LEFT, WALK_KNOBS, VIEW_OVERVIEW), ACTION_NONE);
    assert_int_equal(action_for_key(0, WALK_KNOBS, VIEW_OVERVIEW), ACTION_NONE);
}

TEST(enter_takes_the_advice_except_where_it_opens_a_directory)
{
    assert_int_equal(action_for_key('\n', WALK_KNOBS, VIEW_OVERVIEW), ACTION_TAKE_ADVICE);
    assert_int_equal(action_for_key('\n', WALK_KNOBS, VIEW_TUNING), ACTION_TAKE_ADVICE);
    assert_int_equal(action_for_key('\n', WALK_KNOBS, VIEW_PATHS), ACTION_OPEN);
    assert_int_equal(action_for_key('\n', KNOB_PLAYBACK, VIEW_OVERVIEW), ACTION_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_key_is_hidden_by_another_action),
        cmocka_unit_test(a_replay_has_keys_of_its_own),
        cmocka_unit_test(enter_takes_the_advice_except_where_it_opens_a_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
