-- Holds the player still above a fixed place, and logs when all that is in view has been generated.

local place = vector.new(0, 30, 0)
local reach = vector.new(64, 40, 64)

core.register_on_joinplayer(function(player)
    player:set_physics_override({ gravity = 0 })
    player:set_pos(place)
    player:set_look_horizontal(0)
    player:set_look_vertical(0.4)
    core.emerge_area(place - reach, place + reach, function(_, _, remaining)
        if remaining == 0 then
            core.log("action", "The world is generated")
        end
    end)
end)
