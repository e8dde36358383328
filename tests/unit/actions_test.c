#include "support/testing.h"
#include "views/actions.h"

TEST(no_key_is_hidden_by_another_action)
{
    for (int replay = 0; replay <= 1; replay++) {
        for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
            const struct binding *binding = action_binding(action);
            assert_true(binding->keys[0] && binding->key_name && binding->help && binding->scope);
            for (int i = 0; i < 2 && binding->keys[i] && action_applies(action, replay); i++)
                assert_int_equal(action_for_key(binding->keys[i], replay), action);
        }
    }
}

TEST(a_replay_has_keys_of_its_own)
{
    assert_int_equal(action_for_key('=', false), ACTION_MORE_WORKERS);
    assert_int_equal(action_for_key('=', true), ACTION_FASTER);
    assert_int_equal(action_for_key('t', true), ACTION_NONE);
    assert_int_equal(action_for_key(KEYCODE_LEFT, false), ACTION_NONE);
    assert_int_equal(action_for_key(0, false), ACTION_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_key_is_hidden_by_another_action),
        cmocka_unit_test(a_replay_has_keys_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
