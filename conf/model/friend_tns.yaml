_target_: sgl.models.friend_tns.FriendTNSPredictor
task: sign
